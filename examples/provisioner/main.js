#!/usr/bin/env node
import { serve } from 'skep/plugin';
import { provisioner } from './provisioner.js';

await serve({ provisioner });
