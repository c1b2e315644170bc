FROM node:24.11.1-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY tsconfig.json ./
COPY tools tools
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:24.11.1-bookworm-slim
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
RUN chmod +x dist/cli/main.js \
  && ln -s /app/dist/cli/main.js /usr/local/bin/sightline \
  && install -d -o node -g node /var/lib/sightline
# The audit log and its keys. Mount a volume here, or they go with the container.
ENV NODE_ENV=production XDG_STATE_HOME=/var/lib/sightline/state XDG_CONFIG_HOME=/var/lib/sightline/config
# The image's `node` user, by number so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 8080
ENTRYPOINT ["sightline"]
CMD ["--help"]
