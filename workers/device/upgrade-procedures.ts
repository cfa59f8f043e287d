export const upgradeProcedures = {};
