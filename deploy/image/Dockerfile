# From the top of the source tree: docker build -f deploy/image/Dockerfile -t ebbtide:VERSION .
# `make image` packs the same files without a container engine.
FROM debian:12 AS build
WORKDIR /src
COPY deploy/install-deps.sh deploy/
RUN deploy/install-deps.sh build
COPY . .
RUN make -j"$(nproc)" image-root

FROM scratch
COPY --from=build /src/build/image/ /
ENV PATH=/usr/bin
ENTRYPOINT ["/usr/bin/ebbtide"]
CMD ["--help"]
