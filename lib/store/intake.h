/*
 * One parcel on its way into an inbox, as the files that implement inbox_receive() share it.
 *
 *   intake.c         takes the bytes as they come, and gives them again for repairs
 *   intake_survey.c  finds what is here already, and whether there is room for the rest
 *   intake_stage.c   makes files in the stage, from what is sent and what is here
 *   intake_commit.c  syncs, and gives final names
 *
 * Nothing is carried from one round to the next but what lies in the inbox, so it doesn't matter
 * whether the last round was a moment ago, before a restart, or part of another command.
 */
#pragma once

#include "store/answer.h"
#include "store/page_cache.h"
#include "store/parcel.h"
#include "store/receiver.h"
#include "store/rights.h"
#include "store/staging.h"

#define REPLACED_MAX 32

/* How far an entry has come. */
struct slot {
	bool exists;	  /* something has its final name */
	bool kept;	  /* and that is right: a file with this content, this link, or a folder */
	bool begun;	  /* it is in the stage */
	bool reused;	  /* and came from a leftover, so it may hold anything */
	bool verified;	  /* and is whole and right */
	bool salvage;	  /* a leftover has it whole */
	bool adjustable;  /* it is kept, but its mode and time are to be set */
	bool writable;	  /* a folder that has been checked */
	uint8_t turn;	  /* to get its final name */
	uint16_t allowed; /* the mode bits that a folder's default ACL gives its contents */
};

struct open_file {
	uint32_t entry;
	int fd;
};

struct intake {
	struct receiver receiver;
	const struct inbox *inbox;
	const atomic_bool *cancelled;
	struct parcel_size size;
	uint64_t position;
	struct parcel parcel;
	struct hasher hasher;
	/* The rest is there once the head has come. */
	struct slot *slots;
	struct cursor final;
	struct staging staging;
	struct digest_cache *cache;
	struct answer answer;
	gid_t group;
	struct open_file writing;
	struct open_file reading;
	struct write_behind behind;
	size_t begun_count;
	bool leftovers_synced;
	bool committed;
	bool answered;
	bool discard; /* the stage is not worth keeping */
	/* Large files that lost their names. Freeing them waits until the answer has left. */
	int replaced[REPLACED_MAX];
	size_t replaced_count;
};

static inline struct entry *intake_entry(const struct intake *intake, uint32_t index)
{
	return &intake->parcel.manifest.entries[index];
}

/* Sets "cannot `verb` PATH: errno", and returns false. */
bool intake_fail(struct intake *intake, const char *verb, uint32_t index, struct error *error);
void intake_lack(struct intake *intake, uint32_t index);
struct rights intake_rights(const struct intake *intake, uint32_t index);

/* Sets `exists`. Fails if a folder is in the way of something else, or the reverse. */
bool survey_entry(struct intake *intake, uint32_t index, struct stat *status, struct error *error);
bool survey_folders(struct intake *intake, struct error *error);
/* Sets `kept` if the file with the final name has the content. */
bool survey_old_file(struct intake *intake, uint32_t index, struct stat *old, struct error *error);
/* For the files that are not sent: finds each here, or adds to the answer's needs. */
bool survey_files(struct intake *intake, struct error *error);
/* Whether a file has a piece that is listed. The hasher has begun on the entry. */
bool survey_has_piece(struct intake *intake, uint32_t index, int fd, uint64_t piece);
bool survey_can_place(struct intake *intake, uint32_t index, struct error *error);
/* The room that a file still takes, beyond what a leftover has of it. */
uint64_t survey_room_for(struct intake *intake, uint32_t index);
bool survey_check_room(struct intake *intake, uint64_t bytes, struct error *error);

bool stage_reserve(struct intake *intake, struct error *error);
/* Makes a folder or link, and the folders above it. */
bool stage_entry(struct intake *intake, uint32_t index, struct error *error);
/* Makes a file the one that is `writing`. */
bool stage_open(struct intake *intake, uint32_t index, struct error *error);
bool stage_write(struct intake *intake, uint64_t offset, const uint8_t *data, size_t length,
		 struct error *error);
/* Ends the writing. A file that is `verified` gets its size and rights. */
bool stage_close(struct intake *intake, bool verified, struct error *error);
/* Completes a file from a leftover and the old version, or adds to the answer's needs. */
bool stage_complete(struct intake *intake, uint32_t index, struct error *error);
/* Gives back the room that unfinished files have reserved. */
void stage_unreserve(struct intake *intake);

/* Finds whether a commit would change anything. */
bool commit_examine(struct intake *intake, struct error *error);
/* May add to the answer's needs instead, if a file that was here has been replaced meanwhile. */
bool commit_all(struct intake *intake, struct error *error);
