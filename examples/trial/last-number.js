// A grader: an output passes if its last number is the expected one.
const last = output.match(/\d+(?:,\d{3})*(?:\.\d+)?/g)?.at(-1)
Number(last?.replaceAll(',', '')) === Number(expected) || `Its last number is ${last ?? 'missing'}.`
