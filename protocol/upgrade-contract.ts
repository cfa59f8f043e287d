export const upgradeContract = {};
