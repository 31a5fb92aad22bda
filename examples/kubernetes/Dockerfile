# After `npm run build`, from the root of the package:
#   docker build --file examples/kubernetes/Dockerfile --tag localhost/skep dist/cli
FROM node:22-slim
COPY . /skep
RUN echo '{ "type": "module" }' > /skep/package.json
ENTRYPOINT ["node", "/skep/skep.js"]
