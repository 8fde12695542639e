/** A file's text, embedded at build time so that the compiler needs no file system. */
declare module "*?raw" {
  const text: string;
  export default text;
}

/** The top-level declarations of a TypeScript file and of all that it imports. scripts/declarations.js parses them. */
declare module "*?declarations" {
  const declarations: readonly import("./codegen/shared/link.js").Declaration[];
  export default declarations;
}
