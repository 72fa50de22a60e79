"""A certificate for a server's Service, signed by an authority of its own."""


def create_tls_secret(cluster, folder):
    """Make the Secret `main-tls`, which has no `ca.crt`, and return the authority's certificate."""
    new_key = ("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes")
    ca, ca_key, certificate, key = (folder / name for name in ("ca.crt", "ca.key", "tls.crt", "tls.key"))
    cluster.run(*new_key, "-subj", "/CN=ca", "-out", ca, "-keyout", ca_key)
    signed = ("-CA", ca, "-CAkey", ca_key, "-addext", f"subjectAltName=DNS:main.{cluster.namespace}.svc")
    cluster.run(*new_key, *signed, "-subj", "/CN=main", "-out", certificate, "-keyout", key)
    cluster.kubectl("create", "secret", "tls", "main-tls", f"--cert={certificate}", f"--key={key}")
    return ca.read_text()
