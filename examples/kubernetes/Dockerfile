# From the repository's root: docker build -f examples/kubernetes/Dockerfile -t freshet .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /freshet ./cmd/freshet

FROM debian:stable-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3 python3-venv tini tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 freshet \
    && useradd --uid 10001 --gid 10001 --create-home freshet
COPY --from=build /freshet /usr/local/bin/freshet
# Task code goes at the same path for the server and for Pods: COPY dags /dags
USER 10001
WORKDIR /home/freshet
# tini reaps the processes that tasks leave.
ENTRYPOINT ["tini", "--", "freshet"]
