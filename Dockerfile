FROM eclipse-temurin:17-jdk-noble AS build
RUN apt-get update && apt-get install -y --no-install-recommends curl unzip
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/root/.m2 ./mvnw -B -ntp -Dquick -Darchive.skip -DskipTests package

FROM eclipse-temurin:17-jre-noble
RUN apt-get update && apt-get install -y --no-install-recommends curl && rm -rf /var/lib/apt/lists/*
# A new volume takes the mode of its folder, and the user's id is chosen when the container starts.
RUN install -d -m 1777 /data /store /work /tmp/routetuner-locks
COPY --from=build /src/ops/target/routetuner /opt/routetuner
ENV PATH=/opt/routetuner/bin:$PATH HOME=/data
USER 1000:1000
WORKDIR /work
ENTRYPOINT ["routetuner"]
CMD ["--help"]
