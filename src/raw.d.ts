/** A file's text, embedded at build time so that the compiler needs no file system. */
declare module "*?raw" {
  const text: string;
  export default text;
}
