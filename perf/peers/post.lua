-- For wrk: POST $BODY with the key $API_KEY and a new idempotency key, and print one JSON line.
wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
wrk.headers["X-API-Key"] = os.getenv("API_KEY")
wrk.body = os.getenv("BODY")

local sent = 0

function request()
  sent = sent + 1
  wrk.headers["Idempotency-Key"] = string.format("%08x%s%d", math.random(0, 2^31 - 1), os.getenv("ROUND"), sent)
  return wrk.format()
end

function done(s)
  local e = s.errors
  print(string.format('{"n":%d,"seconds":%f,"errors":%d}', s.requests, s.duration / 1e6,
    e.connect + e.read + e.write + e.status + e.timeout))
end
