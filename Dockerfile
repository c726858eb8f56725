FROM rust:1.95 AS build
WORKDIR /src
COPY . .
# Naming the target keeps the flag from the macros that run during the build, which can't be static.
RUN RUSTFLAGS="-C target-feature=+crt-static" cargo install --path . --locked --target host-tuple --root out
# Hosts run a function as `nobody`, by name.
RUN echo "nobody:x:65534:65534:nobody:/:" > out/passwd
# For `caulk lock`.
RUN cp /etc/ssl/certs/ca-certificates.crt out/

FROM scratch
COPY --from=build /src/out/bin/caulk /caulk
COPY --from=build /src/out/passwd /etc/passwd
COPY --from=build /src/out/ca-certificates.crt /etc/ssl/certs/
USER 65534:65534
ENTRYPOINT ["/caulk"]
