/*
 * members.h
 *	  The members of a zip, jar or tar file.
 *
 * Nothing is ever extracted to a path: a member's name is only text.  What is
 * no such archive, or a damaged one, is FAIL_DAMAGED.
 */
#ifndef PAIMON_MEMBERS_H
#define PAIMON_MEMBERS_H

#include "io/file_io.h"

typedef enum MemberKind
{
	MEMBER_FILE,
	MEMBER_DIRECTORY,
	MEMBER_OTHER, /* a link or a device */
} MemberKind;

typedef struct ArchiveMember
{
	const char *name; /* with \xNN for each byte that is not part of a UTF-8 character */
	MemberKind kind;
	int64_t size;
	int64_t modified_millis; /* or 0 */
} ArchiveMember;

typedef struct Archive Archive;

/* A tar file is read from end to end, and so is checked against the SHA-256, if one is given. */
extern Archive *members_open(InputFile *file, const char *sha256);

/* In the archive's order; false at the end.  The name is made in the current arena. */
extern bool members_next(Archive *archive, ArchiveMember *member);

/* The content of the last member of that name; false if there is none.  Uses up the archive. */
extern bool members_read(Archive *archive, const char *name, Bytes *content);

/* What each format implements.  Its state starts with this. */
struct Archive
{
	bool (*next)(Archive *archive, ArchiveMember *member);

	/* Fills the target with the member that next has just given. */
	void (*read)(Archive *archive, const ArchiveMember *member, uint8_t *target);
};

/* In zip_file.c and tar_file.c.  The first gives NULL if the file has no central directory. */
extern Archive *zip_file_open(InputFile *file);
extern Archive *tar_file_open(InputFile *file, Bytes head, const char *sha256);
extern bool tar_file_is_likely(Bytes head);

extern const char *member_name_as_text(Bytes name);

#endif /* PAIMON_MEMBERS_H */
