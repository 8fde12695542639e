/** The error that the tools throw when they cannot do what was asked. */

/** Who is to blame: the program or its data, the way in which the tool was called, or the lack of a GPU. */
export type ToolErrorKind = "fault" | "usage" | "noGpu";

export class ToolError extends Error {
  readonly kind: ToolErrorKind;
  /** What to do about it. */
  readonly help?: string;

  constructor(kind: ToolErrorKind, message: string, help?: string) {
    super(message);
    this.kind = kind;
    this.help = help;
  }
}

const SYSTEM_REASONS: Readonly<Record<string, string>> = {
  ENOENT: "there is no such file",
  EISDIR: "it is a folder",
  ENOTDIR: "a part of the path is a file, not a folder",
  EEXIST: "a file is in the way",
  EACCES: "permission is denied",
  ENOSPC: "the disk is full",
  EFBIG: "the file would be too large",
  EROFS: "the disk is read-only",
  ENAMETOOLONG: "the name is too long",
};

/** An error's message, in plain words where it comes from the file system. */
export function reasonOf(error: unknown): string {
  const { code = "", message } = error as NodeJS.ErrnoException;
  return SYSTEM_REASONS[code] ?? message;
}
