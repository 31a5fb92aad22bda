// fast-check with a fixed seed, so that a run does not depend on luck.
import fc from 'fast-check';

fc.configureGlobal({ seed: 1 });

export default fc;
