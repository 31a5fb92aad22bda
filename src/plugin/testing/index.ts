export { type ProviderTest, type StepResult, type TestStep, testProvider } from './test-provider.js';
