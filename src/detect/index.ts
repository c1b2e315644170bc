export { createEchoScrubber } from './echo.js';
export { scrubJson, scrubText } from './scrub.js';
