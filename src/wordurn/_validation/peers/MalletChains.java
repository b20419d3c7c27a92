import cc.mallet.topics.ParallelTopicModel;
import cc.mallet.topics.TopicAssignment;
import cc.mallet.types.Alphabet;
import cc.mallet.types.FeatureSequence;
import cc.mallet.types.Instance;
import cc.mallet.types.InstanceList;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.File;
import java.io.IOException;
import java.util.logging.Level;

/** Runs a chain of MALLET's for each request on standard input, and writes the states it keeps. */
public class MalletChains {
    public static void main(String[] arguments) throws IOException {
        DataInputStream in = new DataInputStream(new BufferedInputStream(System.in));
        DataOutputStream out = new DataOutputStream(new BufferedOutputStream(System.out));
        System.setOut(System.err);
        while (in.read() != -1) {
            run(in, out);
            out.flush();
        }
    }

    static void run(DataInputStream in, DataOutputStream out) throws IOException {
        int topics = in.readInt(), terms = in.readInt(), documents = in.readInt();
        int states = in.readInt(), thin = in.readInt(), threads = in.readInt(), seed = in.readInt();
        Alphabet vocabulary = new Alphabet();
        for (int term = 0; term < terms; term++) vocabulary.lookupIndex("w" + term);
        InstanceList corpus = new InstanceList(vocabulary, null);
        int[] lengths = new int[documents];
        for (int document = 0; document < documents; document++) lengths[document] = in.readInt();
        for (int length : lengths) {
            int[] tokens = new int[length];
            for (int token = 0; token < length; token++) tokens[token] = in.readInt();
            corpus.add(new Instance(new FeatureSequence(vocabulary, tokens), null, null, null));
        }
        double[] alpha = new double[topics];
        double alphaSum = 0, beta = in.readDouble();
        for (int topic = 0; topic < topics; topic++) alphaSum += alpha[topic] = in.readDouble();

        // This is what --output-state-interval calls, so the sampling is the command's own.
        ParallelTopicModel model = new ParallelTopicModel(topics, alphaSum, beta) {
            @Override
            public void printState(File unused) throws IOException {
                for (TopicAssignment document : getData()) {
                    for (int token = 0; token < document.topicSequence.getLength(); token++) {
                        out.writeInt(document.topicSequence.getIndexAtPosition(token));
                    }
                }
            }
        };
        ParallelTopicModel.logger.setLevel(Level.OFF);
        model.alpha = alpha;
        model.printLogLikelihood = false;
        model.setRandomSeed(seed);
        model.addInstances(corpus);
        model.setNumThreads(threads);
        model.setOptimizeInterval(0);
        model.setTopicDisplay(0, 0);
        model.setSaveState(thin, "unused");
        model.setNumIterations(states * thin);
        model.estimate();
    }
}
