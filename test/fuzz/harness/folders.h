/*
 * scratch_open() starts a process, which takes longer than a whole run. Here it gives a folder
 * inside one that is opened once.
 */
#pragma once

void folders_prepare(void);
