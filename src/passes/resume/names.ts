/** The names of a resumable kernel's extra parameters. Saved states hold them, so they never change. */

/** The loop's next iteration. `copy` counts the loops of that line, from 1: a function that is called twice has two. */
export const loopName = (line: number, copy: number): string => `@${line}#${copy}`;

export const variableName = (loop: string, variable: string): string => `${loop} ${variable}`;

/** True for a loop that had ended. Its variables are then its results. */
export const finishedName = (loop: string): string => `${loop} (finished)`;

/** Whether the state has a value of that name. */
export const givenName = (name: string): string => `${name}?`;

export const isStateName = (name: string): boolean => name.startsWith("@");

/** The line, if this is a loop's name. */
export const lineInName = (name: string): string | undefined => /^@(\d+)#\d+$/.exec(name)?.[1];
