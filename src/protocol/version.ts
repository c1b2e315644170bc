/** The package's version. A test keeps it equal to package.json's. */
export const VERSION = '0.1.0';

/** How we introduce ourselves, as a client and as a server. */
export const IMPLEMENTATION = { name: 'sightline', version: VERSION };
