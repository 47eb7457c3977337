import { estimatePrice, type Row } from "./price.js";

const house: Row = { district: "riverside", area: 120 };
console.log(estimatePrice(house));
console.log(estimatePrice({ ...house, area: null }));
