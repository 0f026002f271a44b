// Vesper's control API under the names of the classic Visual Studio Profiler. Add this one file to a project for
// .NET 8 or later, or pack the project beside it. It needs no unsafe code and no library beside the assembly.

#nullable enable

using System;
using System.Collections.Generic;
using System.IO;
using System.Runtime.InteropServices;

namespace Microsoft.VisualStudio.Profiler
{
    /// <summary>Whose switch or name a call concerns.</summary>
    public enum ProfileLevel
    {
        /// <summary>The whole session. The id is ignored.</summary>
        Global = 1,
        /// <summary>A process, by its id.</summary>
        Process = 2,
        /// <summary>A thread of this process, by the kernel's id and not the managed one.</summary>
        Thread = 3,
    }

    /// <summary>What became of a switch.</summary>
    public enum ProfileOperationResult
    {
        /// <summary>It has taken effect.</summary>
        OK = 0,
        /// <summary>The session has no room for another switch.</summary>
        ErrorNotYetImplemented = 1,
        /// <summary>There is no session.</summary>
        ErrorModeNever = 2,
        /// <summary>There is no such level.</summary>
        ErrorLevelDoesNotExist = 3,
        /// <summary>There is no such process, or no such thread in this process.</summary>
        ErrorIdDoesNotExist = 4,
    }

    /// <summary>What became of a mark.</summary>
    public enum MarkOperationResult
    {
        /// <summary>It is set.</summary>
        OK = 0,
        /// <summary>There is no session.</summary>
        ErrorModeNever = 1,
        /// <summary>The calling thread is not being recorded.</summary>
        ErrorModeOff = 2,
        /// <summary>The id is not above zero.</summary>
        ErrorMarkerReserved = 3,
        /// <summary>It is set, with the first 255 characters.</summary>
        ErrorTextTooLong = 4,
        /// <summary>Never returned: marks work under every method.</summary>
        ErrorNoSupport = 5,
        /// <summary>The session holds as many marks as it can.</summary>
        ErrorOutOfMemory = 6,
    }

    /// <summary>What became of a name.</summary>
    public enum NameOperationResult
    {
        /// <summary>It is given.</summary>
        OK = 0,
        /// <summary>It is given, with the first 31 characters.</summary>
        ErrorTextTruncated = 1,
        /// <summary>The first name stays.</summary>
        ErrorRedefinition = 2,
        /// <summary>There is no such level.</summary>
        ErrorLevelDoesNotExist = 3,
        /// <summary>There is no such process, or no such thread in this process.</summary>
        ErrorIdDoesNotExist = 4,
        /// <summary>It is empty, begins with a digit, or has white space or punctuation other than _ - + :</summary>
        ErrorInvalidName = 5,
        /// <summary>There is no session.</summary>
        ErrorNoSupport = 6,
        /// <summary>The session holds as many names as it can.</summary>
        ErrorOutOfMemory = 7,
    }

    /// <summary>
    /// Switches recording, sets marks and gives names, for managed and native code alike. No member throws: with no
    /// profiler, each returns a status that says so.
    /// </summary>
    public static class DataCollection
    {
        /// <summary>In place of an id: the caller's own process or thread.</summary>
        public static uint CurrentId => uint.MaxValue;

        /// <summary>Switches the level on.</summary>
        public static ProfileOperationResult StartProfile(ProfileLevel profileLevel, uint elementId) =>
            Runtime.Find()?.Start(profileLevel, elementId) ?? ProfileOperationResult.ErrorModeNever;

        /// <summary>Switches the level off, with all that is on beneath it.</summary>
        public static ProfileOperationResult StopProfile(ProfileLevel profileLevel, uint elementId) =>
            Runtime.Find()?.Stop(profileLevel, elementId) ?? ProfileOperationResult.ErrorModeNever;

        /// <summary>Keeps the level out whatever the switches say. Suspends nest.</summary>
        public static ProfileOperationResult SuspendProfile(ProfileLevel profileLevel, uint elementId) =>
            Runtime.Find()?.Suspend(profileLevel, elementId) ?? ProfileOperationResult.ErrorModeNever;

        /// <summary>Undoes one suspend.</summary>
        public static ProfileOperationResult ResumeProfile(ProfileLevel profileLevel, uint elementId) =>
            Runtime.Find()?.Resume(profileLevel, elementId) ?? ProfileOperationResult.ErrorModeNever;

        /// <summary>Sets a mark, and cuts the profile there.</summary>
        public static MarkOperationResult MarkProfile(int markId) => CommentMarkProfile(markId, null);

        /// <summary>Sets a mark with a text, and cuts the profile there.</summary>
        public static MarkOperationResult CommentMarkProfile(int markId, string? markText)
        {
            using var text = new Utf8(markText);
            return Runtime.Find()?.Mark(markId, text.Address) ?? MarkOperationResult.ErrorModeNever;
        }

        /// <summary>Sets a mark at a past time, as <c>Stopwatch.GetTimestamp()</c> gave it.</summary>
        public static MarkOperationResult CommentMarkAtProfile(long timestamp, int markId, string? markText)
        {
            using var text = new Utf8(markText);
            return Runtime.Find()?.MarkAt(timestamp, markId, text.Address) ?? MarkOperationResult.ErrorModeNever;
        }

        /// <summary>Names the run, a process or a thread in reports, once.</summary>
        public static NameOperationResult NameProfile(string? name, ProfileLevel profileLevel, uint elementId)
        {
            using var text = new Utf8(name);
            return Runtime.Find()?.Name(text.Address, profileLevel, elementId) ?? NameOperationResult.ErrorNoSupport;
        }

        /// <summary>Made by hand, since an assembly may have turned the runtime's marshalling off.</summary>
        private readonly struct Utf8 : IDisposable
        {
            public readonly nint Address;

            public Utf8(string? text) => Address = Marshal.StringToCoTaskMemUTF8(text);

            public void Dispose() => Marshal.FreeCoTaskMem(Address);
        }

        /// <summary>
        /// The functions of libvesper.so. A DllImport would take a copy beside the assembly before the one that the
        /// profiler uses.
        /// </summary>
        private sealed class Runtime
        {
            public delegate ProfileOperationResult SwitchCall(ProfileLevel level, uint id);
            public delegate MarkOperationResult MarkCall(int id, nint text);
            public delegate MarkOperationResult MarkAtCall(long timestamp, int id, nint text);
            public delegate NameOperationResult NameCall(nint name, ProfileLevel level, uint id);

            public readonly SwitchCall Start, Stop, Suspend, Resume;
            public readonly MarkCall Mark;
            public readonly MarkAtCall MarkAt;
            public readonly NameCall Name;

            private const string FileName = "libvesper.so";
            private const int BindNow = 2, OnlyIfLoaded = 4, IsSetUid = 23;
            private const int SearchEveryMs = 1000;

            private static readonly object searching = new object();
            private static volatile Runtime? found;
            private static long nextSearchMs;

            private Runtime(nint library)
            {
                T Export<T>(string name) =>
                    Marshal.GetDelegateForFunctionPointer<T>(NativeLibrary.GetExport(library, name));

                Start = Export<SwitchCall>("StartProfile");
                Stop = Export<SwitchCall>("StopProfile");
                Suspend = Export<SwitchCall>("SuspendProfile");
                Resume = Export<SwitchCall>("ResumeProfile");
                Mark = Export<MarkCall>("CommentMarkProfileA");
                MarkAt = Export<MarkAtCall>("CommentMarkAtProfileA");
                Name = Export<NameCall>("NameProfileA");
            }

            public static Runtime? Find()
            {
                if (found != null || Environment.TickCount64 < nextSearchMs) return found;
                lock (searching)
                {
                    if (found == null && Environment.TickCount64 >= nextSearchMs)
                    {
                        found = OperatingSystem.IsLinux() ? Search() : null;
                        nextSearchMs = Environment.TickCount64 + SearchEveryMs;
                    }
                    return found;
                }
            }

            private static Runtime? Search()
            {
                try
                {
                    if (getauxval(IsSetUid) != 0) return null;
                    if (Open(FileName, BindNow | OnlyIfLoaded) is Runtime loaded) return loaded;
                    uint user = geteuid();
                    foreach (string path in Places(user))
                    {
                        if (Trusted(path, user) is string real && Open(real, BindNow) is Runtime opened) return opened;
                    }
                }
                catch (TypeLoadException)
                {
                    // A function is missing: the C library is not one that Vesper runs on.
                }
                return null;
            }

            private static Runtime? Open(string path, int flags)
            {
                using var text = new Utf8(path);
                nint library = dlopen(text.Address, flags);
                return library != 0 && NativeLibrary.TryGetExport(library, "StartProfile", out _)
                    ? new Runtime(library)
                    : null;
            }

            /// <summary>Where Vesper puts it for this user, and then for root, whose session may admit this user.</summary>
            private static List<string> Places(uint user)
            {
                var places = new List<string>();
                void Add(string? start, string rest)
                {
                    if (start != null && start.StartsWith('/')) places.Add(start + rest);
                }
                void AddTemporary(uint owner)
                {
                    foreach (string? parent in new[] { Environment.GetEnvironmentVariable("TMPDIR"), "/var/tmp", "/tmp" })
                    {
                        Add(parent, $"/vesper-{owner}/{FileName}");
                    }
                }

                Add(Environment.GetEnvironmentVariable("VESPER_RUNTIME"), "");
                Add(Environment.GetEnvironmentVariable("XDG_DATA_HOME"), "/vesper/" + FileName);
                Add(Environment.GetEnvironmentVariable("HOME"), "/.local/share/vesper/" + FileName);
                if (user != 0) AddTemporary(user);
                Add("/root/.local/share/vesper/", FileName);
                Add("/var/lib/vesper/", FileName);
                AddTemporary(0);
                return places;
            }

            /// <summary>The path without links, if no other unprivileged user could have put the file there.</summary>
            private static string? Trusted(string path, uint user)
            {
                using var text = new Utf8(path);
                nint resolved = realpath(text.Address, 0);
                string? real = Marshal.PtrToStringUTF8(resolved);
                Marshal.FreeHGlobal(resolved);
                // The loader would expand $LIB and its like.
                return real != null && !real.Contains('$') && IsSafe(path, user) && IsSafe(real, user) ? real : null;
            }

            private static bool IsSafe(string path, uint user)
            {
                const int FromWorkingFolder = -100, NoFollow = 0x100, TypeModeAndOwner = 0xb;
                const int Size = 256, OwnerAt = 20, ModeAt = 28;
                const int Type = 0xf000, Link = 0xa000, Folder = 0x4000, Sticky = 0x200, WritableByOthers = 0x12;

                nint status = Marshal.AllocHGlobal(Size);
                bool isSafe = true;
                for (string? part = path; isSafe && part != null; part = Path.GetDirectoryName(part))
                {
                    using var text = new Utf8(part);
                    bool exists = statx(FromWorkingFolder, text.Address, NoFollow, TypeModeAndOwner, status) == 0;
                    uint owner = unchecked((uint)Marshal.ReadInt32(status, OwnerAt));
                    int mode = Marshal.ReadInt16(status, ModeAt);
                    bool isGuarded = (mode & Type) == Link || (mode & (Type | Sticky)) == (Folder | Sticky);
                    isSafe = exists && (owner == 0 || owner == user) && (isGuarded || (mode & WritableByOthers) == 0);
                }
                Marshal.FreeHGlobal(status);
                return isSafe;
            }

            [DllImport("libdl.so.2")] private static extern nint dlopen(nint path, int flags);
            [DllImport("libc.so.6")] private static extern nuint getauxval(nuint key);
            [DllImport("libc.so.6")] private static extern uint geteuid();
            [DllImport("libc.so.6")] private static extern nint realpath(nint path, nint resolved);
            [DllImport("libc.so.6")] private static extern int statx(int folder, nint path, int flags, int mask, nint status);
        }
    }
}
