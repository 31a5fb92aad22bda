#!/usr/bin/env node
import { serve } from 'skep/plugin';
import { provider } from './provider.js';

await serve({ provider });
