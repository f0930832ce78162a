/*
 * ofi_rxm 1.17 cuts messages of middle size into segments, and after a truncation hands the rest of
 * them to the next receive. Only the environment can turn them off. It reads that for each endpoint
 * between opening its listener and listening, so the setting is held for just that long: other
 * providers and the program's children get the user's own.
 */
#pragma once

/* Calls come in pairs, which may overlap. They need no lock. */
void segments_forbid(void);
void segments_restore(void);
