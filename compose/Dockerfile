# From the repository's root: docker build -f compose/Dockerfile -t pgcep .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 make build VERSION="$VERSION"

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/bin/pgcep /usr/local/bin/pgcep
USER 65532:65532
WORKDIR /etc/pgcep
EXPOSE 8080
ENTRYPOINT ["/usr/local/bin/pgcep"]
CMD ["run"]
