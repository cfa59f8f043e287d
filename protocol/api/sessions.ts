export const sessionFamilies = {};
