FROM node:24-slim
WORKDIR /app
COPY package.json .
RUN npm install --omit=dev
COPY . .
USER node
EXPOSE 3000
CMD ["node", "web.js"]
