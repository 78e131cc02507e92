CREATE TABLE `objects` (
	`name` text PRIMARY KEY NOT NULL,
	`tenant` text NOT NULL,
	`flight_id` text
);
--> statement-breakpoint
CREATE INDEX `objects_flight` ON `objects` (`flight_id`,`tenant`);