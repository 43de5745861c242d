# From the repository's root: docker build -f deploy/Dockerfile -t arcwright:0.1.0 .

ARG BUILDER=rust:1.95-bookworm
FROM ${BUILDER} AS build
WORKDIR /source
COPY . .
# With PREBUILT=1 the program is the file deploy/prebuilt, and nothing is compiled.
ARG PREBUILT=
RUN if [ -n "$PREBUILT" ]; then install -D deploy/prebuilt /image/bin/arcwright; \
    else CARGO_PROFILE_RELEASE_STRIP=true cargo install --locked --no-track --path cli --root /image && rm -rf target; fi
# The program, its libraries, and the public authorities for S3. A new volume takes its owner from these folders.
RUN ldd /image/bin/arcwright | grep -o '/[^ ]*' | xargs cp --dereference --parents --target-directory=/image \
    && cp --parents /etc/ssl/certs/ca-certificates.crt /image \
    && install -m 644 LICENSE /image \
    && install -d -m 1777 /image/tmp \
    && install -d /owned/store /owned/credentials/coordinator /owned/credentials/predictor \
        /owned/credentials/worker /owned/credentials/client

FROM scratch
COPY --from=build /image /
COPY --from=build --chown=65532:65532 /owned /
USER 65532:65532
ENV HOME=/tmp ARCWRIGHT_STORE=/store
EXPOSE 7450
ENTRYPOINT ["/bin/arcwright"]
CMD ["--help"]
