/** The numbers in a text such as `1024x512`. */
export function sizesOf(text: string): number[] {
  return text.split(/[x×,]/i).map(Number);
}
