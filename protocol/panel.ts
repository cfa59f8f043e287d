/** A browser is not told why its WebSocket was refused, so the panel asks here whether the hub still takes its token. */
export const PANEL_LOGIN_ROUTE = "/login";
