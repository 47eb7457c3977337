// Reads [[cell, [input, ...]], ...], in which a date is {"iso": "2024-03-01"}, and prints
// whether feelin takes each input to fit its cell. A cell that it cannot parse gives null.
import { readFileSync } from "node:fs";
import { evaluate, unaryTest } from "feelin";

function fits(cell, input) {
  const value = input?.iso ? evaluate(`@"${input.iso}"`).value : input;
  return unaryTest(cell, { "?": value }).value === true;
}

function answers([cell, inputs]) {
  try {
    return inputs.map((input) => fits(cell, input));
  } catch {
    return null;
  }
}

console.log(JSON.stringify(JSON.parse(readFileSync(0, "utf-8")).map(answers)));
