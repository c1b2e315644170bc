import { DEFAULT_SETTINGS } from '../config/defaults.js';
import type { Settings } from '../config/settings.js';

/** The config file's settings, or the defaults. Without a file, the YAML and schema libraries are never loaded. */
export async function readSettings(file: string | undefined): Promise<Settings> {
  return file === undefined ? DEFAULT_SETTINGS : (await import('../config/load.js')).loadSettings(file, process.env);
}
