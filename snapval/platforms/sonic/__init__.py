from snapval.platforms.platform import Platform

PLATFORM = Platform(readers=())
