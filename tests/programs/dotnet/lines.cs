// Prints the sequence points of a Portable PDB as System.Reflection.Metadata reads them.
using System;
using System.IO;
using System.Reflection.Metadata;
using System.Reflection.Metadata.Ecma335;

MetadataReader pdb = MetadataReaderProvider.FromPortablePdbStream(File.OpenRead(args[0])).GetMetadataReader();
foreach (MethodDebugInformationHandle method in pdb.MethodDebugInformation)
{
    foreach (SequencePoint point in pdb.GetMethodDebugInformation(method).GetSequencePoints())
    {
        int token = MetadataTokens.GetToken(method.ToDefinitionHandle());
// One method in two files, with a leap that takes the longest encoding.
#line 70000 "elsewhere.cs"
        string file = pdb.GetString(pdb.GetDocument(point.Document).Name);
#line default
        Console.WriteLine($"{token:x} {point.Offset} {(point.IsHidden ? 0 : point.StartLine)} {file}");
    }
}
