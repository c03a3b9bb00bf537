// Colour the cells by entropy, or by their visits in the chosen timeslot.
layers.forEach((parts, layer) => parts.forEach((part) => (part.visible = layer === colour.active)));
slot.disabled = colour.active === 1;

const slots = by_timeslot.length / totals.length;
const all_hours = slot.disabled || slot.value === 0;
const visits = Float64Array.from(totals, (total, cell) => (all_hours ? total : by_timeslot[cell * slots + slot.value - 1]));
const busiest = (counts, each) => counts.reduce((most, n, i) => Math.max(most, n / source.data.km2[Math.floor(i / each)]), 0);

// All timeslots share one scale, so that they can be compared.
const high = all_hours ? busiest(totals, 1) : busiest(by_timeslot, slots);
scale.setv({ high, low: high / 3000 });
source.data = { ...source.data, visits, density: visits.map((n, cell) => Math.max(n / source.data.km2[cell], 1e-9)) };
