# docker build --build-arg PG_MAJOR=17 --tag postgres-hnsw .
ARG PG_MAJOR=18

FROM postgres:${PG_MAJOR} AS build
# The base image sets PG_MAJOR again, and puts its pg_config first on the PATH.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends build-essential "postgresql-server-dev-${PG_MAJOR}"
COPY . /src
WORKDIR /src
RUN make --jobs="$(nproc)" && make install install-vector DESTDIR=/staged

FROM postgres:${PG_MAJOR}
COPY --from=build /staged/usr/ /usr/
