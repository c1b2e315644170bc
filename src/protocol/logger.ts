type LogMethod = (fields: object, message: string) => void;

/** The part of pino that the rooms use. Fields must hold no payload, credential or exception text from a handler. */
export interface Logger {
  debug: LogMethod;
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
}

const ignore: LogMethod = () => {};

export const silentLogger: Logger = { debug: ignore, info: ignore, warn: ignore, error: ignore };
