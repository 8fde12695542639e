/** The text of each example by its name without `.stc`, which scripts/build.js puts in. */
declare const PROGRAMS: Readonly<Record<string, string>>;
