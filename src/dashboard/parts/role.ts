import { createContext } from 'preact';
import type { Session } from '../../api/overview.js';

/** The viewer's, once it is known. It only hides what would be refused: the server decides who may see and do what. */
export const Role = createContext<Session['role'] | undefined>(undefined);
