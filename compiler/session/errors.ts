import { PassError } from "../driver/step.ts";
import { findUserFrame } from "./modules.ts";

/** The message of `error`. If a user's pass threw, its location in the cell or module is appended. */
export function getErrorMessage(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const frame = error instanceof PassError ? findUserFrame(error) : undefined;
  return frame === undefined || error.message.endsWith(`${frame})`) ? error.message : `${error.message} (${frame})`;
}

/** Runs `action`, and appends the location in the user's code to any PassError. */
export function withErrorLocation<T>(action: () => T): T {
  try {
    return action();
  } catch (error) {
    if (error instanceof PassError) error.message = getErrorMessage(error);
    throw error;
  }
}

/** The reason that a file, or one program in it, produced no result. */
export interface Failure {
  readonly file: string;
  /** Starts with the file name. */
  readonly message: string;
}

export function createFailure(file: string, error: unknown): Failure {
  const message = getErrorMessage(error);
  return { file, message: message.startsWith(file) ? message : `${file}: ${message}` };
}
