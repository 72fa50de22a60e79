-- For wrk: POST $BODY with the key $API_KEY, and print one JSON line.
wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
wrk.headers["X-API-Key"] = os.getenv("API_KEY")
wrk.body = os.getenv("BODY")

function done(s)
  local e = s.errors
  print(string.format('{"n":%d,"seconds":%f,"errors":%d}', s.requests, s.duration / 1e6,
    e.connect + e.read + e.write + e.status + e.timeout))
end
