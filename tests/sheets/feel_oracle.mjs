// Reads [[cell, [input, ...]], ...] with each input as a FEEL constant, and prints whether
// feelin takes each input to fit its cell. A cell that it cannot parse gives null.
import { readFileSync } from "node:fs";
import { evaluate, unaryTest } from "feelin";

function answers([cell, inputs]) {
  try {
    return inputs.map((input) => unaryTest(cell, { "?": evaluate(input).value }).value === true);
  } catch {
    return null;
  }
}

console.log(JSON.stringify(JSON.parse(readFileSync(0, "utf-8")).map(answers)));
