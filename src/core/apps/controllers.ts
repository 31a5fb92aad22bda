import type { MakeController } from '../controller.js';

export const appControllers: MakeController[] = [];
