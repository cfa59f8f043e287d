export const upgradeFamilies = {};
