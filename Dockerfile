FROM python:3.11-slim AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore
WORKDIR /src
RUN pip install "hatchling>=1.27"
COPY pyproject.toml README.md LICENSE ./
RUN python -c "import tomllib; project = tomllib.load(open('pyproject.toml', 'rb'))['project']; \
    print(*project['dependencies'], *project['optional-dependencies']['traces'], sep='\n')" \
    > requirements.txt
COPY operator operator
COPY server server
RUN pip install --no-build-isolation --no-deps --no-warn-script-location --prefix /yukta .

FROM python:3.11-slim
# Any other uid may enter the folder, and write there if it has group 0, as Docker and OpenShift arrange.
RUN useradd --uid 10001 --user-group --create-home --shell /usr/sbin/nologin yukta \
    && chgrp 0 /home/yukta && chmod 775 /home/yukta
# The dependencies are a layer of their own: a change of source alone neither rebuilds nor pulls them again.
COPY --from=build /src/requirements.txt /usr/share/yukta/
COPY constraints.txt /usr/share/yukta/
RUN pip install --no-cache-dir --disable-pip-version-check --root-user-action ignore \
    -r /usr/share/yukta/requirements.txt -c /usr/share/yukta/constraints.txt
COPY --from=build /yukta /usr/local
# USER names a uid that has no passwd entry, for the libraries that ask.
ENV PYTHONUNBUFFERED=1 USER=yukta
USER 10001:10001
WORKDIR /home/yukta
EXPOSE 9858 9859
CMD ["yukta", "serve", "--host", "::"]
