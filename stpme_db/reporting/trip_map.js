// Show the chosen trip at the chosen share of its duration.
const moment = trips[Number(trip.value)][share.value / share.step - 1];
for (const [name, source] of Object.entries(sources)) source.data = moment.layers[name];
caption.text = moment.caption;
