export const syncFamilies = {};
