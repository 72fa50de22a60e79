# The image that your servers run: a worker and its leader must be of the same release.
ARG YUKTA_IMAGE=registry.example/yukta:0.1.0
FROM ${YUKTA_IMAGE}
COPY primes.py /opt/nodes/
ENV PYTHONPATH=/opt/nodes
