export { create, decode, encode, type Message, type MessageInit, type MessageName } from './messages.js';
