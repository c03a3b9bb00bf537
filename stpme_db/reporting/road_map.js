// Colour the roads by their speed at the chosen hour.
source.data = { ...source.data, kmh: speeds[cb_obj.active] };
